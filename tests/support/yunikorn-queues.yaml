partitions:
  - name: default
    placementrules:
      - {name: provided, create: true}
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: default
          - name: a/b#c
          - name: small
            resources:
              guaranteed: {memory: 1Gi}
              max: {memory: 4Gi}
            queues: [{name: inner}]
          - name: single
            maxapplications: 1
          - name: limited
            limits:
              - {users: [ana], maxresources: {memory: 4Gi}}
              - {users: [bo], maxapplications: 1}
              - {groups: [ml], maxresources: {memory: 2Gi}}
              - {groups: [bi], maxapplications: 1}
          - name: patient
            properties:
              application.unschedasks.backoff: '1'
              application.unschedasks.backoff.delay: 1h
          - name: teams
            parent: true
            childtemplate:
              maxapplications: 5
              properties: {application.sort.policy: fair}
              resources:
                guaranteed: {vcore: 500m}
                max: {memory: 2Gi, vcore: 2}
