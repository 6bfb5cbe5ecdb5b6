"""The dashboard: `streamlit run app.py`, or `tracemend`."""

from tracemend.ui.shell import navigation

navigation().run()
