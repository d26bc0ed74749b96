site_name: motoradapt
site_description: Fit state-space models of motor adaptation
strict: true
use_directory_urls: false
hooks: [docs/tools/hooks.py]
exclude_docs: |
  /tools/
  /theme/
theme:
  name: readthedocs
  custom_dir: docs/theme
  highlightjs: false
  search_index_only: true
  navigation_depth: 2
extra_css: [manual.css]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - attr_list
  - def_list
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Keywords and their help are joined to a function when it is imported.
            force_inspection: true
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            inherited_members: true
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            separate_signature: true
            line_length: 100
nav:
  - Start:
      - index.md
      - recipes.md
  - Data:
      - reading.md
      - columns.md
      - reports.md
      - checks.md
      - formats.md
      - measure.md
      - paradigms.md
  - Fitting:
      - fitting.md
      - models.md
      - several-outputs.md
      - own-model.md
      - results.md
      - figures.md
      - explorer.md
      - large-runs.md
  - Statistics:
      - statistics.md
      - group-curves.md
      - savings.md
      - pooling.md
      - planning.md
  - Background:
      - methods.md
      - theory.md
      - papers.md
      - defaults.md
      - findings.md
      - performance.md
  - Programming:
      - commands.md
      - api.md
      - architecture.md
