- insert:
    - id: cst-tools
      name: dsh-cst-tools
    - id: universe-api-search
      name: dsh-cst-tools/apis
