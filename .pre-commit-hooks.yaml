- id: cairn-check
  name: cairn check
  description: Check every recipe in a folder, since a changed base touches the recipes that extend it.
  entry: cairn check
  args: [recipes]
  language: python
  types: [yaml]
  pass_filenames: false
