description: An etcd or a database that holds tenants' state. It renders nothing; tenants look it up.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [driver, endpoints]
    x-kubernetes-validations:
      - rule: >-
          self.driver != 'etcd' || (has(self.tlsConfig) && has(self.tlsConfig.clientCertificate)
          && has(self.tlsConfig.certificateAuthority.privateKey))
        message: an etcd store needs `tlsConfig`, with a certificate and a private key for both the CA and the client
      - rule: self.driver == 'etcd' || has(self.basicAuth) || has(self.tlsConfig)
        message: a store other than etcd needs `basicAuth` or `tlsConfig`
    properties:
      driver:
        description: What the store is. All but etcd are reached through kine.
        type: string
        enum: [etcd, MySQL, PostgreSQL, NATS]
        x-kubernetes-validations: [{rule: self == oldSelf, message: a store's driver cannot change}]
      endpoints:
        description: Each is HOST:PORT, with no scheme. kine uses the first alone.
        type: array
        minItems: 1
        # Without these two bounds, an API server finds the rule too costly for a CRD.
        maxItems: 64
        items:
          type: string
          maxLength: 300
          x-kubernetes-validations:
            - rule: self.matches('^([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:.]+\\]):[0-9]{1,5}$')
              message: an endpoint is HOST:PORT, with no scheme and no login
      basicAuth:
        description: The administrator's login. Has no effect; kine reads the tenant's from the Secret NAME-datastore-config.
        type: object
        required: [username, password]
        properties:
          username: {$ref: "#/definitions/reference"}
          password: {$ref: "#/definitions/reference"}
      tlsConfig:
        description: Its presence makes kine use TLS. What it refers to is never read.
        type: object
        required: [certificateAuthority]
        properties:
          certificateAuthority:
            type: object
            required: [certificate]
            properties:
              certificate: {$ref: "#/definitions/reference"}
              privateKey: {$ref: "#/definitions/reference"}
          clientCertificate:
            description: Its presence makes kine show a client certificate.
            type: object
            required: [certificate, privateKey]
            properties:
              certificate: {$ref: "#/definitions/reference"}
              privateKey: {$ref: "#/definitions/reference"}
definitions:
  reference:
    description: Has no effect. The pack neither reads, copies nor mounts a store's credentials.
    x-opless-unread: true
    type: object
    x-kubernetes-validations:
      - rule: has(self.content) || has(self.secretReference)
        message: set `content` or `secretReference`
    properties:
      content: {type: string, format: byte}
      secretReference:
        type: object
        required: [keyPath]
        properties:
          name: {type: string}
          namespace: {type: string}
          keyPath: {type: string, minLength: 1}
