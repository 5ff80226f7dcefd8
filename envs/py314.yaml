description: a wheel for Python 3.14
python: "3.14"
