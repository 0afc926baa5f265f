"""Results kept between runs. A hit must stay quick, so nothing here imports the stages that compute one."""
