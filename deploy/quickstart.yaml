# Spark runs in role `spark`, only on agents with the attribute appclass:spark, and under the Mesos
# containerizer. Every other framework passes, with other roles' reservations redacted.
version: 1
rules:
  - name: spark
    match: {name: "Spark*"}
    role: spark
    constraints:
      - appclass == spark
    container:
      containerizer: mesos
      user: nobody
