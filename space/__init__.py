"""The Gradio app. It calls only the public API of `ctlgan_hub`."""
