# A scenario for the manifests in shop/: a rush, a spot interruption in the middle of it, and closing time.
format: 1
steps:
  - at: 5m
    scale: deployment/web
    replicas: 30
  - at: 20m
    interrupt: 1
  - at: 45m
    scale: deployment/web
    replicas: 0
