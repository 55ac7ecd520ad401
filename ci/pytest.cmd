@echo off
rem ci/pytest for Windows: runs pytest in this checkout, after setting up a virtual environment.
rem PYTHON names the interpreter to use. The Vulkan driver comes from the GPU's maker.
setlocal
cd /d "%~dp0.."

rem The environment holds absolute paths, so a moved checkout needs a new one.
if not exist .venv\installed goto find
.venv\Scripts\python.exe -c "import os, sys; sys.exit(open('.venv/installed', 'rb').read() != os.getcwdb())" 2>nul
if %errorlevel%==0 goto install

:find
for %%P in ("%PYTHON%" python py python3) do (
  "%%~P" -c "import sys; sys.exit(sys.version_info < (3, 11))" >nul 2>nul
  if not errorlevel 1 set "found=%%~P" & goto make
)
echo Python 3.11 or newer is needed; name one in the variable PYTHON 1>&2
exit /b 1

:make
"%found%" -m venv --clear .venv
if errorlevel 1 exit /b 1
.venv\Scripts\python.exe -c "import os; open('.venv/installed', 'wb').write(os.getcwdb())"

:install
.venv\Scripts\python.exe ci\install.py %*
if errorlevel 1 exit /b 1
.venv\Scripts\pytest.exe %*
exit /b %errorlevel%
