# A snapshot may have any extension, so the hooks go by its folder. Override `files` to suit.
- id: mbsnap-validate
  name: mbsnap validate
  description: Check that MassBattle snapshots can be rebuilt.
  entry: mbsnap validate
  language: python
  files: (?i)(^|/)snapshots/
  exclude: (^|/)(\.[^/]*|mbsnap\.toml)$
  require_serial: true
- id: mbsnap-migrate-check
  name: mbsnap migrate --check
  description: Refuse MassBattle snapshots that need migration.
  entry: mbsnap migrate --check
  language: python
  files: (?i)(^|/)snapshots/
  exclude: (^|/)(\.[^/]*|mbsnap\.toml)$
  require_serial: true
