apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  URL: {{ required "set `url` to the blog's public address" .Values.url | quote }}
  TITLE: {{ .Values.title | quote }}
