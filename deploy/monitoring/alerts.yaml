# Prometheus alerting rules. Test them with: promtool test rules alerts_test.yaml
groups:
  - name: mesos-policy-proxy
    rules:
      - alert: MesosProxyStarvedFramework
        expr: mesos_proxy_starved_frameworks > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Rule {{ $labels.rule }} allows a framework no offers. Run mesos-policy-proxy explain.

      - alert: MesosProxyPolicyNotInForce
        expr: mesos_proxy_policy_in_force == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy, or a part of it, is not applied. The status page says why.

      - alert: MesosProxyMasterDown
        expr: mesos_proxy_master_up == 0 and mesos_proxy_active == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The proxy cannot reach a leading master.

      - alert: MesosProxyUngovernedFramework
        expr: mesos_proxy_ungoverned_frameworks > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A framework is subscribed at the master itself. The status page names it.

      # One refusal is a user's mistake, and that user is told. These go on for a quarter of an hour.
      - alert: MesosProxyLaunchesRefused
        expr: >-
          sum by (job, rule, reason) (increase(mesos_proxy_refusals_total{
          reason=~"offer|resources|container|tasks|executor|operation|pool|agent"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.rule }} keeps refusing launches ({{ $labels.reason }}). The log names the tasks.'

      - alert: MesosProxySubscriptionsRefused
        expr: >-
          sum by (job, rule, reason) (increase(mesos_proxy_refusals_total{
          reason=~"authentication|identity|invalid|master"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A framework keeps failing to subscribe ({{ $labels.reason }}). The log names it.

      - alert: MesosProxyNoEligibleAgent
        expr: mesos_proxy_eligible_agents == 0 and mesos_proxy_frameworks > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Rule {{ $labels.rule }} has frameworks, and no agent for them. Run mesos-policy-proxy explain.

      - alert: MesosProxyOldOffers
        expr: mesos_proxy_oldest_offer_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A framework under rule {{ $labels.rule }} sits on its offers. Run mesos-policy-proxy usage.

      - alert: MesosProxyPolicyFileStale
        expr: mesos_proxy_policy_file_stale == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The policy file on {{ $labels.instance }} is not the policy in force. Copy that one there before the next edit.

      # A pool that is only used up is normal, as for licences.
      - alert: MesosProxyPoolOverdrawn
        expr: mesos_proxy_pool_used > mesos_proxy_pool_capacity
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tasks hold more of pool {{ $labels.pool }} than it has. Run mesos-policy-proxy usage.

      - alert: MesosProxyTaskNotEnded
        expr: mesos_proxy_task_end_wait_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: A task that {{ $labels.rule }} ends still runs. Its framework is away, or its executor ignores KILL.

      - alert: MesosProxyReclaimBlocked
        expr: mesos_proxy_reclaim_blocked_frameworks > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nothing can be taken back for a framework below its share of {{ $labels.rule }}. See the status page.

      - alert: MesosProxyAgentNotEmptied
        expr: mesos_proxy_claim_stall_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: An agent is kept for {{ $labels.rule }}, and nothing has come free there for an hour. See the status page.

      - alert: MesosProxyStalled
        expr: >-
          increase(mesos_proxy_loop_stall_seconds_count[10m])
          - ignoring (le) increase(mesos_proxy_loop_stall_seconds_bucket{le="0.5"}[10m]) > 0.5
        labels: {severity: warning}
        annotations:
          summary: All frameworks had to wait for the proxy for over half a second. Look at its host's CPU and memory.

      - alert: MesosProxyStateNotWritten
        expr: increase(mesos_proxy_state_write_errors_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The proxy cannot store its state. Look at its disk or ZooKeeper.

      - alert: MesosProxyCertificateExpiring
        expr: mesos_proxy_certificate_expiry_timestamp_seconds - time() < 14 * 86400 > 0
        labels: {severity: warning}
        annotations:
          summary: The certificate in {{ $labels.file }} expires within 14 days.

      - alert: MesosProxyCertificateExpired
        expr: mesos_proxy_certificate_expiry_timestamp_seconds <= time()
        labels: {severity: critical}
        annotations:
          summary: The certificate in {{ $labels.file }} has expired.

      # Once it fires, it keeps itself alive until a proxy is active, however old the last sample is.
      - alert: MesosProxyNoneActive
        expr: >-
          (max by (job) (last_over_time(mesos_proxy_active[1d]))
          or max by (job) (last_over_time(ALERTS{alertname="MesosProxyNoneActive"}[1d])))
          unless max by (job) (mesos_proxy_active) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No proxy is active. Tasks are killed when the failover grace ends.
