# A working day for the manifests in shop/: a morning rise, a lunch peak with two spot interruptions, and a slow evening.
format: 1
duration: 12h
steps:
  - { at: 0s, scale: deployment/web, replicas: 6 }
  - { at: 1h, scale: deployment/web, replicas: 25 }
  - { at: 3h, scale: deployment/web, replicas: 70 }
  - { at: 4h, interrupt: 2 }
  - { at: 5h, scale: deployment/web, replicas: 35 }
  - { at: 7h, scale: deployment/web, replicas: 50 }
  - { at: 9h, scale: deployment/web, replicas: 15 }
  - { at: 11h, scale: deployment/web, replicas: 3 }
