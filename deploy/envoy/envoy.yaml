# Envoy on :8080 in front of a service on :8000, asking the peer's gRPC door at :7402. See docs/proxies.md.
# Put the `token` file of the peer's home after "Bearer", and keep this file private.

static_resources:
  listeners:
    - address:
        socket_address: {address: 0.0.0.0, port_value: 8080}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: site
                # Without this, Envoy takes the source address from the client's X-Forwarded-For.
                use_remote_address: true
                # How many load balancers are in front. Above 0, only they may be able to reach this port.
                xff_num_trusted_hops: 0
                # Many services would read a client's Troth_Response as Troth-Response.
                common_http_protocol_options: {headers_with_underscores_action: DROP_HEADER}
                access_log:
                  - name: envoy.access_loggers.file
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog
                      path: /var/log/envoy/access.log
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          remote_addr: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          request: "%REQ(:METHOD)% %REQ(:PATH)%"
                          status: "%RESPONSE_CODE%"
                          troth_verdict: "%DYNAMIC_METADATA(envoy.filters.http.ext_authz:verdict)%"
                route_config:
                  virtual_hosts:
                    - name: site
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: site}
                      typed_per_filter_config:
                        envoy.filters.http.ext_authz:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                          check_settings:
                            # `subject: principal` judges the client's certificate instead.
                            context_extensions: {context: default, subject: header}
                http_filters:
                  # Names the subject, and clears what a client might claim while the peer is down.
                  - name: envoy.filters.http.header_mutation
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      mutations:
                        request_mutations:
                          - append:
                              header: {key: troth-subject, value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"}
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - remove: troth-verdict
                          - remove: troth-trust
                          - remove: troth-response
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      transport_api_version: V3
                      # `true` lets everyone in while the peer is down.
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      allowed_headers:
                        patterns: [{exact: troth-subject}]
                      grpc_service:
                        envoy_grpc: {cluster_name: troth}
                        timeout: 2s
                        initial_metadata:
                          - {key: authorization, value: Bearer TROTH_TOKEN}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: site
      load_assignment:
        cluster_name: site
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8000}
    - name: troth
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options: {}
      load_assignment:
        cluster_name: troth
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 7402}
