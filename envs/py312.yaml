description: a wheel for Python 3.12
python: "3.12"
