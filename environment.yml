# conda env create -f environment.yml && conda activate yolo-lesson && yolo-lesson
name: yolo-lesson
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.10,<3.14
  - pytorch-cpu>=2.6,<3 # without CUDA, which takes several GB
  - matplotlib-base>=3.8,<4 # without Qt
  - anywidget>=0.9.21,<1
  - ipykernel>=6.29,<7|>=7.4,<8
  - ipywidgets>=8.1,<9
  - jupyterlab>=4.2,<5
  - numpy>=1.26,<3
  - pillow>=11.3
  - pooch>=1.8.2,<2
  - pyyaml>=6,<7
  - threadpoolctl>=3.1,<4
  - tqdm>=4.66,<5
  - pip
  - pip:
      - -e .
