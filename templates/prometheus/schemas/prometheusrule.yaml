description: Alerts and recording rules for a Prometheus.
type: object
required: [spec]
properties:
  spec:
    type: object
    properties:
      groups:
        description: The rules of a group run one after the other.
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name]
          properties:
            name: {description: Unique in this resource., type: string, minLength: 1}
            interval: {description: The time between runs., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
            query_offset: {description: How far back the rules look., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
            limit: {description: The most alerts or series of one rule., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
            labels: {description: Added to all results., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
            partial_response_strategy: {description: Has no effect. It is for Thanos., type: string, x-opless-unread: true}
            rules:
              type: array
              items:
                type: object
                required: [expr]
                x-kubernetes-validations:
                  - {rule: has(self.alert) != has(self.record), message: set exactly one of `alert` and `record`}
                  - rule: has(self.alert) || !(has(self.annotations) || has(self.__for__) || has(self.keep_firing_for))
                    message: only an alert takes `annotations`, `for` and `keep_firing_for`
                properties:
                  alert: {description: The name of an alert., type: string, minLength: 1}
                  record: {description: The name of a series., type: string, minLength: 1}
                  expr: {description: PromQL., x-kubernetes-int-or-string: true, minLength: 1}
                  for: {description: How long it must hold before it fires., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
                  keep_firing_for: {description: How long it fires afterwards., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
                  labels: {description: Added to the result., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
                  annotations: {description: Text for an alert., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
