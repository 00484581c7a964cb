# Each rule is quiet at one time and fires at a later one.
rule_files: [../../../internal/install/chart/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_condition{plane_namespace="n",plane="p",type="Available"}'
        values: 1x4 0x10
      - series: 'garboard_control_plane_condition{plane_namespace="n",plane="p",type="Degraded"}'
        values: 0x15
    alert_rule_test:
      - {alertname: GarboardPlaneUnavailable, eval_time: 7m}
      - alertname: GarboardPlaneUnavailable
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p does not serve", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardplaneunavailable"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_condition{plane_namespace="n",plane="p",type="Degraded"}'
        values: 0x4 1x20
      - series: 'garboard_control_plane_condition{plane_namespace="n",plane="p",type="Available"}'
        values: 1x25
    alert_rule_test:
      - {alertname: GarboardPlaneDegraded, eval_time: 19m}
      - alertname: GarboardPlaneDegraded
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has a failed part or a halted change", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardplanedegraded"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_voters{plane_namespace="n",plane="p"}'
        values: 3x30
      - series: 'garboard_control_plane_ready_voters{plane_namespace="n",plane="p"}'
        values: 3x11 2x18
    alert_rule_test:
      - {alertname: GarboardVoterDown, eval_time: 21m}
      - alertname: GarboardVoterDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has an etcd voter that is not ready", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardvoterdown"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_database_size_bytes{plane_namespace="n",plane="p"}'
        values: 1700000000x11 1720000000x18
      - series: 'garboard_control_plane_database_quota_bytes{plane_namespace="n",plane="p"}'
        values: 2147483648x30
    alert_rule_test:
      - {alertname: GarboardDatabaseNearlyFull, eval_time: 21m}
      - alertname: GarboardDatabaseNearlyFull
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has used 80% of etcd's quota", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboarddatabasenearlyfull"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_certificate_expiry_timestamp_seconds{plane_namespace="n",plane="p"}'
        values: 2592300x10
    alert_rule_test:
      - {alertname: GarboardCertificatesExpiring, eval_time: 4m}
      - alertname: GarboardCertificatesExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has certificates that expire within 30 days, so their renewal is held up", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardcertificatesexpiring"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_next_backup_timestamp_seconds{plane_namespace="n",plane="p"}'
        values: 300x70
    alert_rule_test:
      - {alertname: GarboardBackupOverdue, eval_time: 64m}
      - alertname: GarboardBackupOverdue
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p is an hour late with a scheduled backup", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardbackupoverdue"}
  - interval: 1m
    input_series:
      - series: 'leader_election_master_status{name="garboard-operator"}'
        values: 1x9 0x10
    alert_rule_test:
      - {alertname: GarboardOperatorDown, eval_time: 14m}
      - alertname: GarboardOperatorDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Garboard operator is acting, so planes serve but are not healed", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardoperatordown"}
  - interval: 1m
    input_series:
      - series: 'garboard_reap_pool_used_addresses{policy="a",pool_namespace="n",pool="p"}'
        values: 90x4 91x20
      - series: 'garboard_reap_pool_capacity_addresses{policy="a",pool_namespace="n",pool="p"}'
        values: 100x25
    alert_rule_test:
      - {alertname: GarboardPoolNearlyFull, eval_time: 19m}
      - alertname: GarboardPoolNearlyFull
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: "n", pool: p}
            exp_annotations: {summary: "n/p has handed out 90% of its addresses", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardpoolnearlyfull"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_condition{plane_namespace="n",plane="p",type="Available"}'
        values: 0x10
      - series: 'garboard_control_plane_sleeping{plane_namespace="n",plane="p"}'
        values: 1x10
    alert_rule_test:
      - {alertname: GarboardPlaneUnavailable, eval_time: 9m}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_misplaced_instances{plane_namespace="n",plane="p"}'
        values: 0x4 2x70
    alert_rule_test:
      - {alertname: GarboardInstanceMisplaced, eval_time: 64m}
      - alertname: GarboardInstanceMisplaced
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has instances that share a zone or a node, or a volume that cannot grow", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardinstancemisplaced"}
  - interval: 1m
    input_series:
      - series: 'garboard_control_plane_backup_at_risk_seconds{plane_namespace="n",plane="p"}'
        values: 5x4 65+60x10
    alert_rule_test:
      - {alertname: GarboardWritesAtRisk, eval_time: 6m}
      - alertname: GarboardWritesAtRisk
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, plane_namespace: "n", plane: p}
            exp_annotations: {summary: "n/p has writes that its continuous backup has not saved", runbook_url: "https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardwritesatrisk"}
