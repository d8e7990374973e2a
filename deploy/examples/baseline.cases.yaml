agents:
  - {hostname: large, resources: "cpus:64;mem:262144;disk:65536"}

cases:
  - name: a Docker Hub image comes from the mirror, and does not run as root
    framework: &marathon {name: marathon, user: root, role: [services, monitoring]}
    launch:
      role: services
      labels: {owner: web}
      container:
        type: DOCKER
        docker: {image: "nginx:1.25"}
        volumes: [{host_path: /data/web, container_path: /srv, mode: RW}]
    expect:
      refused: false
      audited: []
      container: {image: "registry.example.com/hub/library/nginx:1.25", user: nobody}

  - name: a task with no image keeps a user that is not root
    framework: {name: spark-shell, user: alice, capabilities: []}
    launch: {labels: {owner: alice}}
    expect: {container: {image: none, user: alice}}

  - name: an image from another registry is refused
    framework: *marathon
    launch:
      container: {type: DOCKER, docker: {image: quay.io/someone/tool}}
    expect: {refused: allowed_images}

  - name: a privileged container is refused
    framework: *marathon
    launch:
      container: {type: DOCKER, docker: {image: nginx, privileged: true}}
    expect: {refused: "forbid: privileged"}

  - name: a Docker parameter cannot ask for root
    framework: *marathon
    launch:
      container: {type: DOCKER, docker: {image: nginx, parameters: [{key: user, value: "0:0"}]}}
    expect: {refused: "forbid: root"}

  - name: Docker's socket cannot be mounted
    framework: *marathon
    launch:
      container:
        type: DOCKER
        docker: {image: nginx}
        volumes: [{host_path: /var/run/docker.sock, container_path: /docker.sock, mode: RW}]
    expect: {refused: allowed_host_paths}

  - name: a path that ends in :ro cannot be written
    framework: *marathon
    launch:
      container:
        type: MESOS
        volumes: [{host_path: /etc/localtime, container_path: /etc/localtime, mode: RW}]
    expect: {refused: may only be read}

  - name: a task cannot take more than 16 CPUs, and is told where to read why
    framework: *marathon
    launch: {resources: {cpus: 17, mem: 1024}}
    expect: {refused: "and the most is 16. See https://wiki.example/mesos"}

  - name: the node exporter may read the whole host in the role monitoring
    framework: *marathon
    launch:
      role: monitoring
      name: node-exporter
      container: &whole-host
        type: DOCKER
        docker: {image: prom/node-exporter}
        volumes: [{host_path: /, container_path: /host, mode: RO}]
    expect: {refused: false}

  - name: a task of that name has no exception in another role
    framework: *marathon
    launch: {role: services, name: node-exporter, container: *whole-host}
    expect: {refused: allowed_host_paths}

  - name: a task with no owner runs, and is audited
    framework: *marathon
    launch: {role: services}
    expect: {refused: false, audited: [owners]}

  - name: a Docker app's PATH reaches only its container, and root fetches nothing for it
    framework: *marathon
    launch:
      command:
        value: serve
        uris: [{value: "https://files.example/app.tgz"}]
        environment: {variables: [{name: PATH, value: /app/bin}, {name: DB_PASSWORD, value: secret}]}
      container: {type: DOCKER, docker: {image: nginx, parameters: [{key: user, value: "1000"}]}}
    expect:
      command: {user: nobody}
      container: {user: "1000", parameters: [user=1000, env=PATH=/app/bin]}
      env: {PATH: /app/bin, DB_PASSWORD: secret}

  - name: a task cannot give the curl of its health check a .curlrc
    framework: *marathon
    launch:
      command: {value: serve, environment: {variables: [{name: HOME, value: /mnt/mesos/sandbox}]}}
      container: &image {type: MESOS, mesos: {image: {type: DOCKER, docker: {name: nginx}}}}
      health_check: {type: HTTP, http: {port: 8080}, interval_seconds: 5}
    expect: {refused: "the variable 'HOME'"}

  - name: a limit cannot lift the bound on memory
    framework: *marathon
    launch: {limits: {mem: Infinity}}
    expect: {refused: any amount of mem}

  - name: a task cannot have real-time priority
    framework: *marathon
    launch:
      container: {type: MESOS, rlimit_info: {rlimits: [{type: RLMT_RTPRIO, soft: 99, hard: 99}]}}
    expect: {refused: RLMT_RTPRIO}

  - name: a pod of a root Marathon could not fetch its URIs, and is told the cure
    framework: *marathon
    launch: &pod
      group:
        - {name: web, container: *image, command: {value: serve, uris: [{value: "https://files.example/a"}]}}
        - {name: logs, resources: {cpus: 0.5, mem: 64}}
    expect: {refused: --mesos_user=nobody}

  - name: the same pod runs once Marathon is nobody
    framework: {name: marathon, user: nobody}
    launch: *pod
    expect: {refused: false, command: {user: nobody}, resources: {cpus: 1.5, mem: 192}}

  - name: a custom executor does not run as root either
    framework: {name: scheduler, user: root}
    launch: {executor: {command: ./executor}}
    expect: {container: {user: nobody}}
