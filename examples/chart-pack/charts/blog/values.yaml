url: ""
title: A blog
replicaCount: 1
