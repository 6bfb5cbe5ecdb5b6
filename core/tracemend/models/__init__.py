"""Process models: discovery, conformance, drawing and export. The only code that imports pm4py."""
