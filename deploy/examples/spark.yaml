# Spark runs in its own role, on its own agents and in a known image. Other frameworks keep the rest.
version: 1

rules:
  - name: spark
    match: {principal: analytics}
    role: spark
    constraints:
      - appclass == spark
    dedicated:
      - appclass == spark
    container:
      containerizer: mesos
      image: example/spark:3.5
      allowed_images: ["example/*"]
      user: nobody

  - name: not-spark
    match: {role: spark}
    reject: The role spark is for the principal analytics
