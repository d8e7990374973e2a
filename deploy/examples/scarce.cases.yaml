agents:
  - {hostname: gpu8, resources: "cpus:32;mem:65536;gpus:8;ports:[31000-32000]"}
  - {hostname: gpu1, resources: "cpus:8;mem:16384;gpus:1"}
  - {hostname: plain, resources: "cpus:8;mem:16384"}

cases:
  - name: training gets the large GPU agents, without their ports
    framework: {name: trainer, role: ml/vision}
    expect:
      rule: training
      offers:
        gpu8: {cpus: 32, mem: 65536, gpus: 8}

  - name: a simulation launches without knowing of the licences
    framework: {name: sweep, principal: research}
    launch: {agent: plain}
    expect: {refused: false, resources: {cpus: 1, mem: 128}}

  - name: the edge sees the free addresses in its offers
    framework: {name: ingress, principal: edge}
    agents: {hostname: plain, resources: "cpus:8;mem:16384"}
    expect:
      offers:
        plain: {cpus: 8, mem: 16384, public-ip: 2}

  - name: others cannot take an address
    framework: {name: job}
    launch:
      resources: "cpus:1;public-ip:{192.0.2.10}"
    expect: {refused: public-ip}

  - name: the audited rule hides nothing yet
    framework: {name: job}
    expect: {rule: others, offers: [gpu8, gpu1, plain]}
