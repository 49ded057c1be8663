# The services that keep nothing. Their autoscalers set the number of replicas.
#
# A private Service is headless, so that gRPC sees every replica and spreads its calls. It lists pods that are not
# ready too: those refuse connections, while a name with no address would make gRPC wait before asking again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: features}
spec:
  selector: {matchLabels: {app: features}}
  template:
    metadata: {labels: {app: features}}
    spec:
      containers:
        - name: main
          args: [serve, features]
          env: [{name: TAGWEAVE_LISTEN, value: "0.0.0.0:7400"}]
          ports: [{name: private, containerPort: 7400}]
          resources:
            requests: {cpu: "1", memory: 1792Mi}
            limits: {memory: 8Gi}
      volumes:
        - {name: secrets, secret: {secretName: services}}
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: features}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: features}
  ports: [{name: private, port: 7400}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: detector}
spec:
  selector: {matchLabels: {app: detector}}
  template:
    metadata: {labels: {app: detector}}
    spec:
      containers:
        - name: main
          args: [serve, detector]
          env: [{name: TAGWEAVE_LISTEN, value: "0.0.0.0:7400"}]
          ports: [{name: private, containerPort: 7400}]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
      volumes:
        - {name: secrets, secret: {secretName: services}}
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: detector}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: detector}
  ports: [{name: private, port: 7400}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: matcher}
spec:
  selector: {matchLabels: {app: matcher}}
  template:
    metadata: {labels: {app: matcher}}
    spec:
      containers:
        - name: main
          args: [serve, matcher]
          env: [{name: TAGWEAVE_LISTEN, value: "0.0.0.0:7400"}]
          ports: [{name: private, containerPort: 7400}]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 3Gi}
      volumes:
        - {name: secrets, secret: {secretName: services}}
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: matcher}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: matcher}
  ports: [{name: private, port: 7400}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: annotator}
spec:
  selector: {matchLabels: {app: annotator}}
  template:
    metadata: {labels: {app: annotator}}
    spec:
      containers:
        - name: main
          args: [serve, annotator]
          env: [{name: TAGWEAVE_LISTEN, value: "0.0.0.0:7400"}]
          ports: [{name: private, containerPort: 7400}]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 3Gi}
      volumes:
        - {name: secrets, secret: {secretName: services}}
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: annotator}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: annotator}
  ports: [{name: private, port: 7400}]
