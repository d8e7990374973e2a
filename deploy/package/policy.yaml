# The proxy reloads this file when it is saved. Try a change first with
#   mesos-policy-proxy check FILE --master ADDRESS
# Examples are in /usr/share/mesos-policy-proxy/examples.
version: 1

# Frameworks that no rule matches keep their roles, agents and containers. They still see no
# reservation of another role.
unmatched: pass

# rules:
#   - name: spark
#     match: {name: "Spark*"}
#     role: spark
#     constraints:
#       - appclass == spark
#     mode: audit    # count and log what would happen; remove this line to enforce
