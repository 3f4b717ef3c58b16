apiVersion: v2
name: blog
description: A blog that writes its own address into each link.
version: 2.3.0
appVersion: "5.1"
