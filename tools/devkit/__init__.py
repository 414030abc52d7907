"""The commands of ./dev, and the throwaway servers that they and the tests share."""
