@echo off
rem A double click installs motoradapt beside this file, if that is needed, and opens the app.
cd /d "%~dp0"
if exist .venv\Scripts\motoradapt.exe goto start
echo Installing motoradapt. This takes a few minutes, and happens only once.
py -3 -m venv .venv
if not exist .venv\Scripts\python.exe python -m venv .venv
if not exist .venv\Scripts\python.exe goto lacking
.venv\Scripts\python.exe -m pip install .
if errorlevel 1 goto failed
:start
.venv\Scripts\python.exe -m motoradapt app "%USERPROFILE%\Documents\motoradapt" %*
if errorlevel 1 goto failed
exit /b
:lacking
echo Install Python 3.13 from python.org first, and then try again.
:failed
pause
