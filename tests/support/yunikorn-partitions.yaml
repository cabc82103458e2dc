# Apart from queues.yaml, since YuniKorn drops users' limits when it loads a second partition.
partitions:
  - name: gpu
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: default
            resources:
              max: {memory: 1Gi}
          - name: training
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: default
            maxapplications: 3
