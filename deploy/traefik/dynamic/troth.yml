# The `troth` middleware. List it first on a router. From Traefik's environment it reads:
#   TROTH_TOKEN      the `token` file of the peer's home
#   TROTH_PROXIES    the load balancers in front, if any: addresses or CIDRs, between commas
#   TROTH_FAIL_OPEN  `true` lets everyone in while the peer is down; otherwise they get 500

# {{ $peer := "127.0.0.1:7401" }} {{ $failOpen := eq (env "TROTH_FAIL_OPEN") "true" }}
http:
  middlewares:
    troth:
      chain:
        middlewares: [troth-add-token, troth-gate]

    # ForwardAuth sends only what the request holds, and Authorization is the client's, for the service.
    troth-add-token:
      headers:
        customRequestHeaders:
          Troth-Token: '{{ env "TROTH_TOKEN" }}'

    troth-gate:
      forwardAuth:
        address: 'http://{{ if $failOpen }}127.0.0.1:7409{{ else }}{{ $peer }}{{ end }}/v1/gate?context=default&subject=forwarded&proxies={{ env "TROTH_PROXIES" | urlquery }}{{ if $failOpen }},127.0.0.1{{ end }}'
        # The gate reads the chain from the right, and goes past none but the listed proxies.
        trustForwardHeader: true
        authRequestHeaders: [Troth-Token]
        # Replaces all such headers, the token and the client's own included, by the gate's.
        authResponseHeadersRegex: (?i)^troth
        maxResponseBodySize: 65536

  # {{ if $failOpen }}
  # ForwardAuth cannot fail open, so it asks through this router, which answers 200 while the peer fails its
  # health check. Whatever the peer does answer still stands.
  routers:
    troth-fail-open:
      entryPoints: [troth-fail-open]
      rule: Path(`/v1/gate`)
      service: troth-fail-open
      observability:
        accessLogs: false

  services:
    troth-fail-open:
      failover:
        service: troth-peer
        fallback: ping@internal
    troth-peer:
      loadBalancer:
        servers:
          - url: http://{{ $peer }}
        healthCheck:
          path: /healthz
          interval: 1s
          timeout: 2s
  # {{ end }}
