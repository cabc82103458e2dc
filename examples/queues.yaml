partitions:
  - name: default
    placementrules:
      - name: provided
      # A pod that names no queue goes to one for its namespace, made on demand.
      - name: tag
        value: namespace
        create: true
        parent: {name: fixed, value: root.namespaces}
    queues:
      - name: root
        adminacl: " platform"
        queues:
          - name: services
            submitacl: "deployer sre"
            resources:
              guaranteed: {memory: 512Gi, vcore: 128}
              max: {memory: 768Gi, vcore: 192}
          - name: batch
            submitacl: "argo data"
            resources:
              guaranteed: {memory: 768Gi, vcore: 192}
              max: {memory: 1536Gi, vcore: 384}
            queues:
              - name: spark
                resources:
                  guaranteed: {memory: 320Gi, vcore: 80}
                  max: {memory: 512Gi, vcore: 160}
              - name: training
                resources:
                  guaranteed: {memory: 384Gi, vcore: 96}
              - name: ci
                maxapplications: 6
                resources:
                  guaranteed: {memory: 64Gi, vcore: 16}
                  max: {memory: 256Gi, vcore: 64}
          - name: namespaces
            parent: true
            submitacl: "*"
            resources:
              guaranteed: {memory: 384Gi, vcore: 96}
              max: {memory: 640Gi, vcore: 160}
            childtemplate:
              maxapplications: 20
              resources:
                guaranteed: {memory: 64Gi, vcore: 16}
                max: {memory: 192Gi, vcore: 48}
