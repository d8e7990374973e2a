agents:
  - {hostname: big, attributes: {appclass: spark}, resources: "cpus:6;cpus(spark):2;mem:8192"}
  - {hostname: web, attributes: {appclass: web}}

cases:
  - name: Spark sees only its agents, and its reservation as free CPUs
    framework: &spark {name: Spark Pi, principal: analytics}
    expect:
      rule: spark
      role: spark
      offers:
        big: {cpus: 8, mem: 8192}

  - name: its tasks use the reservation first, in the standard image
    framework: *spark
    launch:
      resources: {cpus: 3, mem: 1024}
    expect:
      resources: {cpus(spark): 2, cpus: 1, mem: 1024}
      container: {containerizer: mesos, image: example/spark:3.5}

  - name: a Docker task is converted, and does not become root
    framework: *spark
    launch:
      container: {type: DOCKER, docker: {image: example/etl:7}}
    expect:
      container: {containerizer: mesos, image: example/etl:7, user: nobody}

  - name: a foreign image is refused
    framework: *spark
    launch:
      container: {type: DOCKER, docker: {image: elsewhere/miner}}
    expect:
      refused: allowed_images

  - name: other frameworks are kept off Spark's agents
    framework: {name: marathon}
    expect:
      rule: (unmatched)
      offers: [web]

  - name: nobody else gets the role by asking for it
    framework: {name: Spark Pi, role: spark}
    expect:
      rejected: for the principal analytics
