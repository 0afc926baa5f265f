- id: netlint
  name: netlint
  description: Lint RETURNN network configs without running them.
  entry: netlint check --skip-other-files
  language: python
  files: \.(config|py)$
  require_serial: true

- id: netlint-diff
  name: netlint diff
  description: Stop a change after which a config's existing checkpoints no longer fit it.
  entry: netlint diff --skip-other-files --against HEAD
  language: python
  files: \.(config|py)$
  require_serial: true
