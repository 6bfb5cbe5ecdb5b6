"""What the dashboard's pages share. With app.py and pages/, this is the only code that imports Streamlit."""
