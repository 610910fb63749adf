site_name: gramian
site_description: Fast, exact kernel methods that fit scikit-learn
strict: true
use_directory_urls: false # so that the site can be read from a folder
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /source/**

nav:
  - Start:
      - Overview: index.md
      - installation.md
      - Choosing a method: choosing.md
      - migrating.md
      - serving.md
  - Methods:
      - svm.md
      - model-selection.md
      - anomaly-detection.md
      - gaussian-processes.md
      - likelihoods.md
      - large-gaussian-processes.md
      - gaussian-process-classification.md
      - kernel-ridge.md
      - kernel-pca.md
      - reinforcement-learning.md
  - Tools:
      - tables.md
      - kernels.md
      - rkhs.md
      - plotting.md
      - saving.md
      - onnx.md
      - command-line.md
      - svmutil.md
  - Reference:
      - api.md
      - resources.md
      - file-formats.md
      - mathematics.md
      - benchmarks.md
      - benchmark-method.md
  - Extending:
      - architecture.md
      - development.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # the source is enough, so nothing needs compiling
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            extensions: [docs/docstrings.py]
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
