http:
  routers:
    site:
      entryPoints: [web]
      rule: PathPrefix(`/`)
      middlewares: [troth]
      service: site

  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8000
