from qrl_qiskit.cli import main

if __name__ == "__main__":
    main()
