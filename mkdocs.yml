site_name: motoradapt
site_description: Fit state-space models of motor adaptation
strict: true
use_directory_urls: false
hooks: [docs/tools/hooks.py]
exclude_docs: /tools/
theme:
  name: material
  font: false  # it would come from the network
  features: [navigation.sections, navigation.footer]
extra:
  generator: false
  polyfills: [search/worker.js]  # written by the hooks
extra_css: [manual.css]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - attr_list
  - def_list
  - toc: {permalink: true}
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
plugins:
  - search:
      separator: '[\s\-–,.:;!?=()\[\]"''/±]+'
      pipeline: []  # "not" and "on" are parts of our terms
      fields: {title: {boost: 3}}  # at the default of 1,000, any "the" in a heading beats a whole phrase
  - mkdocstrings:
      handlers:
        python:
          options:
            # Keywords and their help are joined to a function when it is imported.
            force_inspection: true
            extensions: [docs/tools/keywords.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            separate_signature: true
            line_length: 1000  # the style sheet wraps signatures
nav:
  - Start:
      - index.md
      - app.md
      - Tutorial: tutorial.md
      - r-and-matlab.md
      - Coming from other software: migrating.md
  - How-to guides:
      - recipes.md
      - reading.md
      - measure.md
      - behaviour.md
      - statistics.md
      - pooling.md
      - posterior.md
      - group-curves.md
      - savings.md
      - several-outputs.md
      - coin.md
      - Figures, tables and text: figures.md
      - explorer.md
      - planning.md
      - own-model.md
      - large-runs.md
  - Reference:
      - glossary.md
      - models.md
      - fitting.md
      - paradigms.md
      - formats.md
      - results.md
      - theory.md
      - commands.md
      - api.md
  - Methods:
      - methods.md
      - performance.md
      - findings.md
      - papers.md
      - architecture.md
