cd files
