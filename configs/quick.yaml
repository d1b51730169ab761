# --preset quick is the default: config.yaml as it stands.
