description: a wheel for Python 3.10
python: "3.10"
