"""The built-in layer rules, one module per family. They use only `netlint.plugin`."""
