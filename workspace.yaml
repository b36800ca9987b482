load_from:
  - python_module:
      module_name: lymphlake.dagster_project.definitions
      location_name: lymphlake
