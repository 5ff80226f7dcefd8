description: a wheel for Python 3.13
python: "3.13"
