load_from:
  - python_module:
      module_name: hwassets.definitions
      location_name: hwassets
