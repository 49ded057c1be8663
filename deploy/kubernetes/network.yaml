# Nothing comes in unless a policy below allows it, and nothing leaves the namespace but DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-by-default}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{podSelector: {}}]
    # To any address: under NodeLocal DNSCache or Cloud DNS the resolver is no pod, and each cluster puts it elsewhere.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: callers}
spec:
  podSelector: {matchLabels: {app: gateway}}
  ingress:
    - ports: [{port: 7443}, {port: 8443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: metrics}
spec:
  podSelector: {}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 9411}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: from-gateway}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [features, index, detector, matcher, annotator]}]}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: gateway}}
      ports: [{port: 7400}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: from-index}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway, features, index]}]}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: index}}
      ports: [{port: 7400}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: from-detector}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [features, index]}]}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: detector}}
      ports: [{port: 7400}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-scheduler}
spec:
  podSelector: {matchLabels: {app: scheduler}}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app, operator: In, values: [index, annotator, worker]}]}
      ports: [{port: 8786}]
---
# On any port, since a worker picks its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-workers}
spec:
  podSelector: {matchLabels: {app: worker}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: scheduler}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-postgres}
spec:
  podSelector: {matchLabels: {app: postgres}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: gateway}}
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-redis}
spec:
  podSelector: {matchLabels: {app: redis}}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app, operator: In, values: [matcher, annotator]}]}
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-s3}
spec:
  podSelector: {matchLabels: {app: s3}}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [gateway, features, index, detector, matcher, annotator, worker]}]
      ports: [{port: 8333}]
