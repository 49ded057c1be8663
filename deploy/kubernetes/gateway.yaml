apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers:
        - name: main
          args: [serve, gateway]
          env:
            - {name: TAGWEAVE_LISTEN, value: "0.0.0.0:7400"}
            - {name: TAGWEAVE_PUBLIC, value: "0.0.0.0:7443"}
            - {name: TAGWEAVE_HTTP_PUBLIC, value: "0.0.0.0:8443"}
            - {name: TAGWEAVE_WORKERS, value: "4"}  # it mostly waits for the others
          ports:
            - {name: private, containerPort: 7400}
            - {name: public, containerPort: 7443}
            - {name: https, containerPort: 8443}
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 3Gi}
          lifecycle:
            preStop:  # until no node sends it new callers
              exec: {command: [sleep, "5"]}
      volumes:
        - {name: secrets, secret: {secretName: gateway}}
        - {name: data, emptyDir: {sizeLimit: 20Gi}}  # a backup's rows pass through
---
# The change log, which the index follows.
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: gateway}
  ports: [{name: private, port: 7400}]
---
# For callers. Add `type: LoadBalancer` to serve those outside the cluster.
apiVersion: v1
kind: Service
metadata: {name: gateway-public}
spec:
  selector: {app: gateway}
  ports: [{name: public, port: 7443}, {name: https, port: 8443}]
