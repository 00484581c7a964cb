groups:
  - name: garboard
    rules:
      - alert: GarboardPlaneUnavailable
        expr: max by (plane_namespace, plane) (garboard_control_plane_condition{type="Available"}) == 0 unless max by (plane_namespace, plane) (garboard_control_plane_sleeping) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} does not serve"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardplaneunavailable
      - alert: GarboardPlaneDegraded
        expr: max by (plane_namespace, plane) (garboard_control_plane_condition{type="Degraded"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has a failed part or a halted change"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardplanedegraded
      - alert: GarboardVoterDown
        expr: max by (plane_namespace, plane) (garboard_control_plane_voters - garboard_control_plane_ready_voters) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has an etcd voter that is not ready"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardvoterdown
      - alert: GarboardInstanceMisplaced
        expr: max by (plane_namespace, plane) (garboard_control_plane_misplaced_instances) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has instances that share a zone or a node, or a volume that cannot grow"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardinstancemisplaced
      - alert: GarboardTunnelAgentsMissing
        expr: max by (plane_namespace, plane) (garboard_control_plane_tunnel_ready_nodes - garboard_control_plane_tunnel_agents) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has Ready nodes that its tunnel does not reach"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardtunnelagentsmissing
      - alert: GarboardDatabaseNearlyFull
        expr: max by (plane_namespace, plane) (garboard_control_plane_database_size_bytes / garboard_control_plane_database_quota_bytes) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has used 80% of etcd's quota"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboarddatabasenearlyfull
      - alert: GarboardCertificatesExpiring
        expr: min by (plane_namespace, plane) (garboard_control_plane_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has certificates that expire within 30 days, so their renewal is held up"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardcertificatesexpiring
      - alert: GarboardBackupOverdue
        expr: time() - min by (plane_namespace, plane) (garboard_control_plane_next_backup_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} is an hour late with a scheduled backup"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardbackupoverdue
      - alert: GarboardWritesAtRisk
        expr: max by (plane_namespace, plane) (garboard_control_plane_backup_at_risk_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plane_namespace }}/{{ $labels.plane }} has writes that its continuous backup has not saved"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardwritesatrisk
      - alert: GarboardPoolNearlyFull
        expr: max by (pool_namespace, pool) (garboard_reap_pool_used_addresses / garboard_reap_pool_capacity_addresses) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pool_namespace }}/{{ $labels.pool }} has handed out 90% of its addresses"
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardpoolnearlyfull
      - alert: GarboardOperatorDown
        expr: absent(leader_election_master_status{name="garboard-operator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Garboard operator is acting, so planes serve but are not healed
          runbook_url: https://github.com/garboard/garboard/blob/main/docs/failure-modes.md#garboardoperatordown
