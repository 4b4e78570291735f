"""The operator's tools: the doctor, backups and Airflow's connections."""
