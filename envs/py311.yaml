description: a wheel for Python 3.11
python: "3.11"
