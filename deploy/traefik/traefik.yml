# Traefik on :8080 in front of a service on :8000, asking the peer at :7401. See docs/proxies.md.
# Run it with TROTH_TOKEN set to the `token` file of the peer's home.

global:
  checkNewVersion: false
  sendAnonymousUsage: false

entryPoints:
  web:
    address: ":8080"
    # Behind a load balancer, list it here and in TROTH_PROXIES, or it would be the only subject.
    # forwardedHeaders: {trustedIPs: ["192.0.2.10"]}
  # With `ping`, only for TROTH_FAIL_OPEN=true.
  troth-fail-open:
    address: "127.0.0.1:7409"
    forwardedHeaders: {trustedIPs: ["127.0.0.1"]}

ping:
  manualRouting: true

providers:
  file:
    directory: /etc/traefik/dynamic

accessLog:
  filePath: /var/log/traefik/access.log
  format: json
  fields:
    headers:
      names:
        Troth-Verdict: keep
        Troth-Token: drop
