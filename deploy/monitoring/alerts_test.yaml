rule_files: [alerts.yaml]

tests:
  - name: a starved rule, and one that recovers
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_starved_frameworks{rule="spark"}', values: '0 1x10'}
      - {series: 'mesos_proxy_starved_frameworks{rule="web"}', values: '0 1 1 0x8'}
    alert_rule_test:
      - {eval_time: 5m, alertname: MesosProxyStarvedFramework, exp_alerts: []}
      - eval_time: 7m
        alertname: MesosProxyStarvedFramework
        exp_alerts:
          - exp_labels: {rule: spark, severity: warning}
            exp_annotations:
              summary: Rule spark allows a framework no offers. Run mesos-policy-proxy explain.

  - name: a lasting lapse, but not a paced reload
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_policy_in_force{instance="a"}', values: '1 0x10'}
      - {series: 'mesos_proxy_policy_in_force{instance="b"}', values: '1 0 1x9'}
    alert_rule_test:
      - {eval_time: 5m, alertname: MesosProxyPolicyNotInForce, exp_alerts: []}
      - eval_time: 7m
        alertname: MesosProxyPolicyNotInForce
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The policy, or a part of it, is not applied. The status page says why.

  - name: the active proxy without a master, but not a standby
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_master_up{instance="a"}', values: '1 0x5'}
      - {series: 'mesos_proxy_active{instance="a"}', values: '1x6'}
      - {series: 'mesos_proxy_master_up{instance="b"}', values: '0x6'}
      - {series: 'mesos_proxy_active{instance="b"}', values: '0x6'}
    alert_rule_test:
      - {eval_time: 1m, alertname: MesosProxyMasterDown, exp_alerts: []}
      - eval_time: 3m
        alertname: MesosProxyMasterDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The proxy cannot reach a leading master.

  - name: a framework that stays at the master
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_ungoverned_frameworks{instance="a"}', values: '0 2x10'}
      - {series: 'mesos_proxy_ungoverned_frameworks{instance="b"}', values: '0x11'}
    alert_rule_test:
      - {eval_time: 5m, alertname: MesosProxyUngovernedFramework, exp_alerts: []}
      - eval_time: 7m
        alertname: MesosProxyUngovernedFramework
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A framework is subscribed at the master itself. The status page names it.

  - name: launches that keep being refused, but neither one refusal nor a rejected framework
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_refusals_total{job="a",rule="baseline",reason="container"}', values: '0+1x30'}
      - {series: 'mesos_proxy_refusals_total{job="a",rule="web",reason="tasks"}', values: '0 1x29'}
      - {series: 'mesos_proxy_refusals_total{job="a",rule="retired",reason="rejected"}', values: '0+1x30'}
    alert_rule_test:
      - {eval_time: 14m, alertname: MesosProxyLaunchesRefused, exp_alerts: []}
      - eval_time: 20m
        alertname: MesosProxyLaunchesRefused
        exp_alerts:
          - exp_labels: {job: a, rule: baseline, reason: container, severity: warning}
            exp_annotations:
              summary: baseline keeps refusing launches (container). The log names the tasks.

  - name: a wrong secret that is tried again and again, but not a framework that the policy rejects
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_refusals_total{job="a",rule="web",reason="authentication"}', values: '0+1x30'}
      - {series: 'mesos_proxy_refusals_total{job="a",rule="retired",reason="rejected"}', values: '0+1x30'}
    alert_rule_test:
      - {eval_time: 14m, alertname: MesosProxySubscriptionsRefused, exp_alerts: []}
      - eval_time: 20m
        alertname: MesosProxySubscriptionsRefused
        exp_alerts:
          - exp_labels: {job: a, rule: web, reason: authentication, severity: warning}
            exp_annotations:
              summary: A framework keeps failing to subscribe (authentication). The log names it.

  - name: a rule with frameworks and no agent, but not one that nobody uses
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_eligible_agents{rule="gpu"}', values: '2 0x10'}
      - {series: 'mesos_proxy_frameworks{rule="gpu"}', values: '1x11'}
      - {series: 'mesos_proxy_eligible_agents{rule="unused"}', values: '0x11'}
      - {series: 'mesos_proxy_frameworks{rule="unused"}', values: '0x11'}
      - {series: 'mesos_proxy_eligible_agents{rule="web"}', values: '3x11'}
      - {series: 'mesos_proxy_frameworks{rule="web"}', values: '1x11'}
    alert_rule_test:
      - {eval_time: 5m, alertname: MesosProxyNoEligibleAgent, exp_alerts: []}
      - eval_time: 7m
        alertname: MesosProxyNoEligibleAgent
        exp_alerts:
          - exp_labels: {rule: gpu, severity: warning}
            exp_annotations:
              summary: Rule gpu has frameworks, and no agent for them. Run mesos-policy-proxy explain.

  - name: offers that are never answered, but not those that are taken back in time
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_oldest_offer_seconds{rule="batch"}', values: '0+60x15'}
      - {series: 'mesos_proxy_oldest_offer_seconds{rule="web"}', values: '29x15'}
    alert_rule_test:
      - {eval_time: 10m, alertname: MesosProxyOldOffers, exp_alerts: []}
      - eval_time: 12m
        alertname: MesosProxyOldOffers
        exp_alerts:
          - exp_labels: {rule: batch, severity: warning}
            exp_annotations:
              summary: A framework under rule batch sits on its offers. Run mesos-policy-proxy usage.

  - name: a stale policy file, but not one during a rollout
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_policy_file_stale{job="split",instance="a"}', values: '0x15'}
      - {series: 'mesos_proxy_policy_file_stale{job="split",instance="b"}', values: '1x15'}
      - {series: 'mesos_proxy_policy_file_stale{job="rollout",instance="b"}', values: '1 1 0x13'}
    alert_rule_test:
      - {eval_time: 9m, alertname: MesosProxyPolicyFileStale, exp_alerts: []}
      - eval_time: 12m
        alertname: MesosProxyPolicyFileStale
        exp_alerts:
          - exp_labels: {job: split, instance: b, severity: warning}
            exp_annotations:
              summary: The policy file on b is not the policy in force. Copy that one there before the next edit.

  - name: an overdrawn pool, but not one that is used up
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_pool_used{pool="ip"}', values: '3x20'}
      - {series: 'mesos_proxy_pool_capacity{pool="ip"}', values: '2x20'}
      - {series: 'mesos_proxy_pool_used{pool="matlab"}', values: '10x20'}
      - {series: 'mesos_proxy_pool_capacity{pool="matlab"}', values: '10x20'}
    alert_rule_test:
      - {eval_time: 14m, alertname: MesosProxyPoolOverdrawn, exp_alerts: []}
      - eval_time: 16m
        alertname: MesosProxyPoolOverdrawn
        exp_alerts:
          - exp_labels: {pool: ip, severity: warning}
            exp_annotations:
              summary: Tasks hold more of pool ip than it has. Run mesos-policy-proxy usage.

  - name: a failed write
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_state_write_errors_total{instance="a"}', values: '0 0 0 1 1'}
    alert_rule_test:
      - {eval_time: 2m, alertname: MesosProxyStateNotWritten, exp_alerts: []}
      - eval_time: 4m
        alertname: MesosProxyStateNotWritten
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The proxy cannot store its state. Look at its disk or ZooKeeper.

  - name: the active proxy is gone and no standby takes over
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_active{job="lost",instance="a"}', values: '1 1 1 stale'}
      - {series: 'mesos_proxy_active{job="lost",instance="b"}', values: '0x6'}
      - {series: 'mesos_proxy_active{job="fine",instance="c"}', values: '1 1 1 stale'}
      - {series: 'mesos_proxy_active{job="fine",instance="d"}', values: '0 0 0 1x3'}
    alert_rule_test:
      - {eval_time: 2m, alertname: MesosProxyNoneActive, exp_alerts: []}
      - eval_time: 5m
        alertname: MesosProxyNoneActive
        exp_alerts:
          - exp_labels: {job: lost, severity: critical}
            exp_annotations:
              summary: No proxy is active. Tasks are killed when the failover grace ends.

  - name: the only proxy is gone
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_active{job="lost",instance="a"}', values: '1 1 1 stale'}
    alert_rule_test:
      - {eval_time: 2m, alertname: MesosProxyNoneActive, exp_alerts: []}
      - eval_time: 5m
        alertname: MesosProxyNoneActive
        exp_alerts:
          - exp_labels: {job: lost, severity: critical}
            exp_annotations:
              summary: No proxy is active. Tasks are killed when the failover grace ends.

  - name: the alert lasts for as long as no proxy is active
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_active{job="lost",instance="a"}', values: '1 1 1 stale _x2996 1x10'}
    alert_rule_test:
      - eval_time: 49h
        alertname: MesosProxyNoneActive
        exp_alerts:
          - exp_labels: {job: lost, severity: critical}
            exp_annotations:
              summary: No proxy is active. Tasks are killed when the failover grace ends.
      - {eval_time: 50h5m, alertname: MesosProxyNoneActive, exp_alerts: []}

  - name: a certificate that is about to expire and then has, and one with a month left
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_certificate_expiry_timestamp_seconds{file="old.pem"}', values: '300x10'}
      - {series: 'mesos_proxy_certificate_expiry_timestamp_seconds{file="new.pem"}', values: '2592000x10'}
    alert_rule_test:
      - {eval_time: 2m, alertname: MesosProxyCertificateExpired, exp_alerts: []}
      - eval_time: 2m
        alertname: MesosProxyCertificateExpiring
        exp_alerts:
          - exp_labels: {file: old.pem, severity: warning}
            exp_annotations:
              summary: The certificate in old.pem expires within 14 days.
      - {eval_time: 6m, alertname: MesosProxyCertificateExpiring, exp_alerts: []}
      - eval_time: 6m
        alertname: MesosProxyCertificateExpired
        exp_alerts:
          - exp_labels: {file: old.pem, severity: critical}
            exp_annotations:
              summary: The certificate in old.pem has expired.

  - name: a task that is not ended, a share that does not come back, and an agent that is not emptied
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_task_end_wait_seconds{rule="short",reason="max_run_time"}', values: '0+60x70'}
      - {series: 'mesos_proxy_claim_stall_seconds{rule="training"}', values: '0+60x70'}
      - {series: 'mesos_proxy_reclaim_blocked_frameworks{rule="team"}', values: '1x70'}
    alert_rule_test:
      - {eval_time: 14m, alertname: MesosProxyReclaimBlocked, exp_alerts: []}
      - eval_time: 15m
        alertname: MesosProxyReclaimBlocked
        exp_alerts:
          - exp_labels: {rule: team, severity: warning}
            exp_annotations:
              summary: Nothing can be taken back for a framework below its share of team. See the status page.
      - {eval_time: 10m, alertname: MesosProxyTaskNotEnded, exp_alerts: []}
      - eval_time: 11m
        alertname: MesosProxyTaskNotEnded
        exp_alerts:
          - exp_labels: {rule: short, reason: max_run_time, severity: warning}
            exp_annotations:
              summary: A task that short ends still runs. Its framework is away, or its executor ignores KILL.
      - {eval_time: 60m, alertname: MesosProxyAgentNotEmptied, exp_alerts: []}
      - eval_time: 61m
        alertname: MesosProxyAgentNotEmptied
        exp_alerts:
          - exp_labels: {rule: training, severity: warning}
            exp_annotations:
              summary: An agent is kept for training, and nothing has come free there for an hour. See the status page.

  - name: one stall of over half a second
    interval: 1m
    input_series:
      - {series: 'mesos_proxy_loop_stall_seconds_count', values: '0+1200x30'}
      - {series: 'mesos_proxy_loop_stall_seconds_bucket{le="0.5"}', values: '0+1200x4 5999+1200x25'}
    alert_rule_test:
      - {eval_time: 4m, alertname: MesosProxyStalled, exp_alerts: []}
      - eval_time: 6m
        alertname: MesosProxyStalled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: All frameworks had to wait for the proxy for over half a second. Look at its host's CPU and memory.
      - {eval_time: 20m, alertname: MesosProxyStalled, exp_alerts: []}
